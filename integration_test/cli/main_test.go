//go:build unix

package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

func TestMain(m *testing.M) {
	// Under nohup or in the background these are ignored, and relock would inherit that.
	// A signal that is caught instead has its default action again after exec.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	testbed.Main(m)
}

var built struct {
	sync.Mutex
	path  string
	users int
}

// parallel marks a test as parallel, and keeps the program built until it has ended.
func parallel(t *testing.T) {
	binary(t)
	t.Parallel()
}

// binary returns the path of relock. Its first user builds it, and its last removes it.
func binary(t *testing.T) string {
	built.Lock()
	defer built.Unlock()
	if built.users == 0 {
		built.path = build(t)
	}
	built.users++
	t.Cleanup(func() {
		built.Lock()
		defer built.Unlock()
		if built.users--; built.users == 0 {
			os.RemoveAll(filepath.Dir(built.path))
		}
	})
	return built.path
}

func build(t *testing.T) string {
	const source = "../../cmd/relock"
	// Reading the source's folders is what makes a change there invalidate a cached test result.
	require.NoError(t, filepath.WalkDir(source, func(_ string, _ fs.DirEntry, err error) error { return err }))

	dir, err := os.MkdirTemp("", "relock-cli")
	require.NoError(t, err)
	args := []string{"build", "-buildvcs=false", "-o", dir}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	output, err := exec.Command("go", append(args, source)...).CombinedOutput()
	if err != nil {
		os.RemoveAll(dir)
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return filepath.Join(dir, "relock")
}
