// Package worker is the measured process: it runs one Go library's share of a benchmark row.
//
// A job is three exchanges of JSON lines on standard input and output, so that set-up and clean-up
// stay out of the timing. The Job prepares it, any line starts it, and any line ends it; each is
// answered by a Result. The Java program in ../redisson speaks the same protocol.
package worker

import "time"

// Library names what a worker process measures.
type Library string

// The libraries. Floor is no lock at all, only bare round trips.
const (
	Relock      Library = "Relock"
	Redsync     Library = "redsync"
	Redislock   Library = "redislock"
	Rueidislock Library = "rueidislock"
	Redisson    Library = "Redisson"
	Floor       Library = "floor"
)

// Kind is what one cycle does.
type Kind string

// The kinds of cycle.
const (
	Lock        Kind = "lock"
	Do          Kind = "do"
	Nested      Kind = "nested" // to depth Size
	Fenced      Kind = "fenced"
	Fair        Kind = "fair"
	Read        Kind = "read"
	Write       Kind = "write"
	ReadWrite   Kind = "readwrite" // Size percent of the cycles write
	Semaphore   Kind = "semaphore" // one of Limit permits
	Counter     Kind = "counter"
	CounterGate Kind = "counter-gate" // keeps a counter empty, then adds Limit
	Latch       Kind = "latch"        // set to Size, count down to zero, wait
	LatchWait   Kind = "latch-wait"
	Multi       Kind = "multi" // of Size locks
	Busy        Kind = "busy"  // one attempt, which must be refused
	Inspect     Kind = "inspect"
	Ping        Kind = "ping" // Size bare round trips
)

// Mode is how a job's goroutines run their cycles.
type Mode string

// The modes.
const (
	Repeat    Mode = ""      // cycle until Duration is over
	TakeTurns Mode = "turns" // the same, but two processes alternate, and each times its wake-up
	Drain     Mode = "drain" // all wait behind the holders, then cycle once
	Keep      Mode = "keep"  // hold Size locks for Duration
)

// Naming is which names a job's goroutines use.
type Naming string

// The namings.
const (
	OwnNames   Naming = ""
	FreshNames Naming = "fresh"
	OneName    Naming = "one"
)

// Topology is how a Target's servers relate.
type Topology string

// The topologies.
const (
	Standalone  Topology = "standalone"
	Cluster     Topology = "cluster"
	Replicated  Topology = "replicated" // the master, then its replica
	Independent Topology = "independent"
)

// Target is the servers of a job.
type Target struct {
	Topology Topology
	Addrs    []string
	Via      map[string]string // a server's address to that of its delay proxy, if there is one
}

// Job is one process's share of one round.
type Job struct {
	Kind        Kind
	Mode        Mode
	Naming      Naming
	Goroutines  int
	Size, Limit int
	Inside      time.Duration // length of the critical section

	// Holders of HolderKind sit on each name from set-up on: to the start of a Drain, else to the end.
	Holders    int
	HolderKind Kind
	Bystanders int // goroutines that wait on other names throughout

	Target    Target
	Name      string
	Duration  time.Duration
	Watchdog  time.Duration // 0 is Relock's default
	Processes int
	Process   int
	Section   string // the file of SectionSize bytes that all the processes map
}

// Result answers each step of a job. Only the answer to the start carries figures.
type Result struct {
	Error string

	Cycles    int64
	Timely    int64 // cycles that ended within Duration
	Elapsed   time.Duration
	WorstWait time.Duration
	WakeUps   []time.Duration
	Compiling time.Duration // by the JVM, while the job ran

	Kept Kept
}

// Kept is what a Keep job's locks cost, all together.
type Kept struct {
	Lost, Goroutines, HeapBytes, RoundTrips int64
}
