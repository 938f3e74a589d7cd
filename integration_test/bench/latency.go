package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/integration_test/bench/delay"
	"github.com/relock-go/relock/integration_test/bench/worker"
)

const (
	addedLatency = time.Millisecond
	pings        = 200
)

// latency is the delay proxy, which runs in this process and so in none that is measured.
type latency struct {
	proxy *delay.Proxy
	via   map[string]string
}

func newLatency() (*latency, error) {
	proxy, err := delay.New()
	if err != nil {
		return nil, err
	}
	return &latency{proxy, map[string]string{}}, nil
}

// route returns the target as reached through the proxy.
func (l *latency) route(target worker.Target) (_ worker.Target, err error) {
	target.Via = map[string]string{}
	for _, addr := range target.Addrs {
		if l.via[addr] == "" {
			if l.via[addr], err = l.proxy.Listen(addr); err != nil {
				return target, err
			}
		}
		target.Via[addr] = l.via[addr]
	}
	return target, nil
}

// calibrate takes the proxy's own cost off its delay, so that the two together add addedLatency.
// The bound keeps a moment of load on the machine from shortening the delay for the whole run.
func (l *latency) calibrate(ctx context.Context, server string, direct time.Duration) error {
	const largestCorrection = addedLatency / 5
	l.proxy.SetDelay(addedLatency)
	through, err := roundTrip(ctx, l.via[server])
	l.proxy.SetDelay(addedLatency - min(max(through-direct-addedLatency, 0), largestCorrection))
	return err
}

// roundTrip is the median time of a PING.
func roundTrip(ctx context.Context, addr string) (time.Duration, error) {
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	trips := make(series, pings)
	for i := range trips {
		start := time.Now()
		if err := client.Ping(ctx).Err(); err != nil {
			return 0, err
		}
		trips[i] = float64(time.Since(start))
	}
	return time.Duration(trips.median()), nil
}
