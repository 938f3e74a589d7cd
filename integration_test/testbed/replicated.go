package testbed

import (
	"slices"
	"testing"
)

// quickSync spares a new replica the wait that a diskless transfer begins and ends with.
var quickSync = []string{"--repl-diskless-sync", "no", "--hz", "50"}

// Replicated is a master and its replica, with nothing to fail them over.
type Replicated struct{ Master, Replica *Server }

// LaunchReplicated starts a master and a replica that is in step with it.
func LaunchReplicated(args ...string) (*Replicated, error) {
	pair, err := LaunchGroup(2, slices.Concat(quickSync, args)...)
	if err != nil {
		return nil, err
	}
	r := &Replicated{Master: pair[0], Replica: pair[1]}
	if err := r.Settle(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// StartReplicated is LaunchReplicated for a test.
func StartReplicated(t testing.TB, args ...string) *Replicated {
	t.Helper()
	return startTopology(t, func() (*Replicated, error) { return LaunchReplicated(args...) })
}

// Settle waits until the replica follows the master, also after a restart. Both must be running.
func (r *Replicated) Settle() error {
	host, port := hostPort(r.Master)
	return settle("the replica", func() error {
		if err := admin(r.Replica, "REPLICAOF", host, port).Err(); err != nil {
			return err
		}
		return follows(r.Replica, r.Master)
	})
}

// Close ends both servers.
func (r *Replicated) Close() { Group{r.Master, r.Replica}.Close() }

// follows fails unless both ends see the replication link as up.
func follows(replica, master *Server) error {
	_, masterPort := hostPort(master)
	_, replicaPort := hostPort(replica)
	if err := expect(replica, "master_port:"+masterPort+"\r\nmaster_link_status:up", "INFO", "replication"); err != nil {
		return err
	}
	return expect(master, "port="+replicaPort+",state=online", "INFO", "replication")
}
