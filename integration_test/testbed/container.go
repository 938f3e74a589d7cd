package testbed

import (
	"sync"
	"testing"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
	"github.com/stretchr/testify/require"
)

// containerSeconds ends a container that a crashed test left behind.
const containerSeconds = "600"

// dockerPool returns nil if no Docker engine answers.
var dockerPool = sync.OnceValue(func() *dockertest.Pool {
	pool, err := dockertest.NewPool("")
	if err != nil || pool.Client.Ping() != nil {
		return nil
	}
	return pool
})

func startContainer(t testing.TB, args []string) *Server {
	t.Helper()
	const port = "6379/tcp"
	container, err := dockerPool().RunWithOptions(&dockertest.RunOptions{
		Repository:   "redis",
		Tag:          "7",
		Cmd:          append([]string{"timeout", containerSeconds, "redis-server", "--save", ""}, args...),
		PortBindings: map[docker.Port][]docker.PortBinding{port: {{HostIP: loopback}}},
	}, func(host *docker.HostConfig) { host.AutoRemove = true })
	require.NoError(t, err)
	server := &Server{addr: container.GetHostPort(port), close: func() { container.Close() }}
	t.Cleanup(server.Close)
	require.NoError(t, awaitAnswer(server.addr, nil))
	return server
}
