//go:build linux || darwin

package faults

import (
	"errors"
	"syscall"
	"time"

	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	// trapsPerProxy is how many requests one fault may catch on one link.
	trapsPerProxy = 6
	// lateness exceeds the time after which a client sends a request again.
	lateness = 2500 * time.Millisecond
)

// linkFaults come between clients and servers, and overlap with the servers' own faults.
func (r *run) linkFaults() []fault {
	return []fault{
		{"freeze a client", r.freezeClient},
		{"cut connections", r.onLinks((*testbed.Proxy).Cut, func(dice) {})},
		{"refuse connections", r.onLinks((*testbed.Proxy).Refuse, dice.outage)},
		{"drop all traffic", r.onLinks((*testbed.Proxy).BlackHole, dice.outage)},
		{"drop wake-ups", r.onLinks((*testbed.Proxy).BlackHoleSubscribers, dice.outage)},
		{"delay replies", func(d dice) error {
			delay := d.between(shortLease/10, 3*shortLease)
			return r.onLinks(func(p *testbed.Proxy) { p.Delay(delay) }, dice.outage)(d)
		}},
		{"lose replies", r.trap((*testbed.Proxy).LoseReply, time.Second)},
		{"deliver requests late", r.trap((*testbed.Proxy).HoldRequest, lateness)},
	}
}

func (r *run) freezeClient(d dice) error {
	s := pick(d, r.seats)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client.signal(syscall.SIGSTOP)
	d.outage()
	s.client.signal(syscall.SIGCONT)
	return nil
}

func (r *run) replaceClient(d dice) error {
	s := pick(d, r.seats)
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.client.kill(), r.fill(s))
}

// links picks the proxies of some clients, never of all: a rival must be able to use the fault.
func (r *run) links(d dice) (proxies []*testbed.Proxy) {
	for _, s := range some(d, r.seats, len(r.seats)-1) {
		if len(r.Deployments) > 1 {
			proxies = append(proxies, some(d, s.proxies, len(s.proxies))...)
		} else {
			proxies = append(proxies, s.proxies...)
		}
	}
	return proxies
}

func (r *run) onLinks(damage func(*testbed.Proxy), last func(dice)) func(dice) error {
	return func(d dice) error {
		for _, proxy := range r.links(d) {
			damage(proxy)
			defer proxy.Restore()
		}
		last(d)
		return nil
	}
}

func (r *run) trap(set func(*testbed.Proxy, string) *testbed.Trap, duration time.Duration) func(dice) error {
	steps := []string{"acquire ", "release ", "renew ", "add ", "count_down "}
	return func(d dice) error {
		for _, proxy := range r.links(d) {
			for range trapsPerProxy {
				defer set(proxy, pick(d, steps)).Deliver()
			}
		}
		time.Sleep(duration)
		return nil
	}
}
