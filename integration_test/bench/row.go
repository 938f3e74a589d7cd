package main

import (
	"slices"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

// network is the path from the libraries to Redis.
type network string

const (
	loopback network = "loopback"
	delayed  network = "1ms"
)

var networks = []network{loopback, delayed}

func (n network) title() string {
	if n == delayed {
		return "1 ms added to each round trip"
	}
	return "Loopback"
}

// group is the table in which a row is printed.
type group string

const (
	throughput group = "rate"
	timing     group = "time"
	scaling    group = "scale"
	keeping    group = "held"
)

// row is a piece of work and what is asked of Relock on it.
type row struct {
	group    group
	network  network
	name     string
	title    string
	topology worker.Topology
	sizes    []size  // smallest first
	floor    *size   // the bare round trips that the work needs
	length   float64 // of a round, as a multiple of -duration
	targets  []target
}

// size is one size of a row's work, and who runs it.
type size struct {
	label     string
	job       worker.Job
	libraries []worker.Library
	work      int // units of work in a cycle; 0 is one
}

func (r row) id() string { return string(r.group) + "/" + r.name + "/" + string(r.network) }

// entrant is one library at one size: a series of rounds.
type entrant struct {
	size    int
	library worker.Library
}

func (r row) entrants() (all []entrant) {
	for i, s := range r.sizes {
		for _, library := range s.libraries {
			all = append(all, entrant{i, library})
		}
	}
	if r.floor != nil {
		all = append(all, entrant{0, worker.Floor})
	}
	return all
}

func (r row) sizeOf(e entrant) size {
	if e.library == worker.Floor {
		return *r.floor
	}
	return r.sizes[e.size]
}

func chooseRows(rows []row, s settings) (chosen []row) {
	unwanted := func(l worker.Library) bool { return !slices.Contains(s.libraries, l) }
	for _, r := range rows {
		r.sizes = slices.Clone(r.sizes)
		for i := range r.sizes {
			r.sizes[i].libraries = slices.DeleteFunc(slices.Clone(r.sizes[i].libraries), unwanted)
		}
		if unwanted(worker.Floor) {
			r.floor = nil
		}
		if s.rows.MatchString(r.id()) && len(r.entrants()) > 0 {
			chosen = append(chosen, r)
		}
	}
	return chosen
}
