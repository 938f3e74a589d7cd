//go:build linux || darwin

package faults

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	// ballast is more than a connection's socket buffers hold.
	ballast      = 12 << 20
	ballastPiece = 512 << 10
	// lag is how far a lagging replica falls behind.
	lag = 500 * time.Millisecond
	// deposed is how long an old master runs beside its successor before anything helps it rejoin.
	deposed = 1500 * time.Millisecond
)

// shard is the servers that hold a key.
type shard struct {
	key             string
	master, replica *testbed.Server
}

// failover is what Sentinel and Cluster have in common.
type failover struct {
	admins         map[*testbed.Server]*redis.Client
	find           func(key string) (shard, error)
	handOver       func(shard) error
	awaitSuccessor func(shard) error
	settle         func() error
}

// faults each end with every replica back in step, so a master never fails while it has none.
func (f failover) faults() []fault {
	return []fault{
		f.fault("kill a master", func(_ dice, s shard) error { return f.replace(s, func() {}) }),
		f.fault("kill a master whose replica lags", func(_ dice, s shard) error {
			return f.replaceLagging(s, func() { time.Sleep(lag) })
		}),
		f.fault("freeze a master until it is replaced", func(_ dice, s shard) (err error) {
			freeze(func() { err = f.awaitSuccessor(s) }, s.master)
			time.Sleep(deposed)
			return err
		}),
		f.fault("fail over by command", func(_ dice, s shard) error {
			defer time.Sleep(deposed)
			return f.handOver(s)
		}),
		f.fault("freeze a replica", func(d dice, s shard) error { freeze(d.outage, s.replica); return nil }),
		f.fault("kill a replica", func(d dice, s shard) error { return restart(d.outage, s.replica) }),
	}
}

func (f failover) fault(name string, inject func(dice, shard) error) fault {
	return fault{name, func(d dice) error {
		s, err := f.find(nameInUse(d))
		if err != nil {
			return err
		}
		return errors.Join(inject(d, s), f.settle())
	}}
}

// replace kills a master, and restarts it empty only once the clients have its successor.
func (f failover) replace(s shard, onceDead func()) error {
	s.master.Kill()
	onceDead()
	err := f.awaitSuccessor(s)
	time.Sleep(deposed)
	return errors.Join(err, s.master.Restart())
}

// replaceLagging loses whatever the master writes during meanwhile. Freezing the replica is not
// enough, since it would find those writes in its socket: the ballast keeps them on the master.
func (f failover) replaceLagging(s shard, meanwhile func()) error {
	s.replica.Freeze()
	var err error
	piece := make([]byte, ballastPiece)
	for sent := 0; sent < ballast && err == nil; sent += len(piece) {
		err = f.admins[s.master].Set(context.Background(), "{"+s.key+"}:ballast", piece, time.Second).Err()
	}
	meanwhile()
	return errors.Join(err, f.replace(s, s.replica.Thaw))
}
