// Command bench measures Relock beside its peers, on Redis servers that it starts itself.
// It prints Markdown tables on standard output, and its progress on standard error.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

type settings struct {
	rows             *regexp.Regexp
	libraries        []worker.Library
	rounds, held     int
	duration, warmUp time.Duration
	watchdog         time.Duration
	chart, profile   string
	list, verbose    bool
	workerFor        string
}

func main() {
	log.SetFlags(0)
	s := parseFlags()
	var err error
	if s.workerFor != "" {
		err = serve(s)
	} else {
		err = benchmark(s)
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() settings {
	s := settings{rows: regexp.MustCompile(""), libraries: append(slices.Clone(everyone), worker.Floor)}
	flag.Func("rows", "run the rows whose ids match this `regexp`", func(text string) (err error) {
		s.rows, err = regexp.Compile(text)
		return err
	})
	flag.Func("libs", fmt.Sprint("comma-separated `libraries` to run, of ", s.libraries), func(text string) (err error) {
		s.libraries, err = pickLibraries(s.libraries, text)
		return err
	})
	flag.IntVar(&s.rounds, "rounds", 3, "timed rounds of each library in each row")
	flag.DurationVar(&s.duration, "duration", 400*time.Millisecond, "length of a round; some rows take a multiple")
	flag.DurationVar(&s.warmUp, "warmup", 20*time.Second, "longest first warm-up of the JVMs; each row may add a tenth")
	flag.IntVar(&s.held, "held", 100_000, "locks in the held row")
	flag.DurationVar(&s.watchdog, "watchdog", 30*time.Second, "watchdog period in the held row, which lasts three")
	flag.StringVar(&s.chart, "svg", "", "write a chart of the ratios to this `file`")
	flag.StringVar(&s.profile, "cpuprofile", "", "write a CPU profile of Relock's first process to this `file`")
	flag.BoolVar(&s.list, "list", false, "list the chosen rows and run nothing")
	flag.BoolVar(&s.verbose, "v", false, "log every round")
	flag.StringVar(&s.workerFor, "worker", "", "serve as the measured process of this `library` (the benchmark passes it)")
	flag.Parse()
	return s
}

func pickLibraries(known []worker.Library, list string) (picked []worker.Library, err error) {
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(known, func(l worker.Library) bool { return strings.EqualFold(string(l), name) })
		if i < 0 {
			return nil, fmt.Errorf("no library is called %q", name)
		}
		picked = append(picked, known[i])
	}
	return picked, nil
}

func serve(s settings) (err error) {
	if s.profile != "" {
		file, createErr := os.Create(s.profile)
		if createErr != nil {
			return createErr
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, file.Close())
		}()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
	}
	return worker.Serve(worker.Library(s.workerFor), os.Stdin, os.Stdout)
}

// benchmark goes on after a row fails, so that one error does not cost the whole run's figures.
// A missed target is a result, not an error.
func benchmark(s settings) error {
	if s.rounds < 1 || s.held < 1 || s.duration <= 0 || s.watchdog <= 0 || flag.NArg() > 0 {
		return errors.New("-rounds, -held, -duration and -watchdog must be positive, and there are no other arguments")
	}
	rows := chooseRows(allRows(s), s)
	if len(rows) == 0 {
		return errors.New("no row matches -rows and -libs")
	}
	if s.list {
		for _, r := range rows {
			fmt.Printf("%-32s %s\n", r.id(), r.title)
		}
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(ctx, s)
	if err != nil {
		return err
	}
	defer b.close()

	var outcomes []*outcome
	var failures []error
	for i, r := range rows {
		start := time.Now()
		o := b.measure(r)
		if o.err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.id(), o.err))
		}
		outcomes = append(outcomes, o)
		log.Printf("[%d/%d] %s, %.1f s: %s", i+1, len(rows), r.id(), time.Since(start).Seconds(), o.summary())
		if ctx.Err() != nil {
			break
		}
	}
	fmt.Print(report(b.describe(), outcomes))
	if s.chart != "" {
		failures = append(failures, os.WriteFile(s.chart, []byte(chart(outcomes)), 0o644))
	}
	return errors.Join(failures...)
}
