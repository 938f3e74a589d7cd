package main

import (
	"cmp"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

// reach returns a row's servers and the way to them, and times each network on its first use.
func (b *bench) reach(r row) (s *servers, target worker.Target, err error) {
	topology := cmp.Or(r.topology, worker.Standalone)
	if s = b.servers[topology]; s == nil {
		if s, err = launch(topology); err != nil {
			return nil, target, err
		}
		b.servers[topology] = s
	}
	first := s.target.Addrs[0]
	if b.roundTrips[loopback] == 0 {
		if b.roundTrips[loopback], err = roundTrip(b.ctx, first); err != nil {
			return nil, target, err
		}
	}
	if r.network == loopback {
		return s, s.target, nil
	}

	if b.latency == nil {
		if b.latency, err = newLatency(); err != nil {
			return nil, target, err
		}
	}
	if target, err = b.latency.route(s.target); err != nil || b.roundTrips[delayed] > 0 {
		return s, target, err
	}
	if err = b.latency.calibrate(b.ctx, first, b.roundTrips[loopback]); err == nil {
		b.roundTrips[delayed], err = roundTrip(b.ctx, target.Via[first])
	}
	return s, target, err
}
