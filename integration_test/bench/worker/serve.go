package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"
)

// Patience is how long past its Duration a job may take before it fails.
const Patience = time.Minute

// trial is a prepared job.
type trial struct {
	ctx     context.Context
	fail    context.CancelCauseFunc // the first failure ends every goroutine of the job
	job     Job
	open    opener
	section *section
	cleanUp []func()
}

// Serve runs jobs for a library until the input ends.
func Serve(library Library, in io.Reader, out io.Writer) error {
	open, known := openers(newPools(library))[library]
	if !known {
		return fmt.Errorf("no Go library is called %q", library)
	}
	lines, replies := bufio.NewScanner(in), json.NewEncoder(out)
	for lines.Scan() {
		t := &trial{open: open}
		if err := json.Unmarshal(lines.Bytes(), &t.job); err != nil {
			return err
		}
		// The context has no deadline, which some libraries would take for the lease.
		t.ctx, t.fail = context.WithCancelCause(context.Background())
		stuck := time.AfterFunc(t.job.Duration+Patience, func() { t.fail(errors.New("the job is stuck")) })

		run, err := t.prepare()
		t.check(err)
		runtime.GC()
		if err := replies.Encode(t.stamp(Result{})); err != nil || !lines.Scan() {
			return err
		}
		var result Result
		if t.ctx.Err() == nil {
			result = run()
		}
		if err := replies.Encode(t.stamp(result)); err != nil || !lines.Scan() {
			return err
		}
		t.end()
		stuck.Stop()
		if err := replies.Encode(t.stamp(Result{})); err != nil {
			return err
		}
		t.fail(nil)
	}
	return lines.Err()
}

func (t *trial) prepare() (run func() Result, err error) {
	if t.section, err = mapSection(t.job.Section, t.job.Limit); err != nil {
		return nil, err
	}
	t.atEnd(func() { t.check(t.section.unmap()) })
	s, err := t.session()
	if err != nil {
		return nil, err
	}
	switch t.job.Mode {
	case Keep:
		return t.prepareKeep(s), nil
	case Drain:
		return t.prepareDrain(s, t.job)
	default:
		return t.prepareRepeat(s)
	}
}

// session opens a client that lasts to the end of the job.
func (t *trial) session() (*session, error) {
	s, err := t.open(t.ctx, t.job)
	if err == nil && s.close != nil {
		t.atEnd(func() { t.check(s.close()) })
	}
	return s, err
}

func (t *trial) atEnd(f func()) { t.cleanUp = append(t.cleanUp, f) }

func (t *trial) end() {
	for i := len(t.cleanUp) - 1; i >= 0; i-- {
		t.cleanUp[i]()
	}
}

func (t *trial) check(err error) {
	if err != nil {
		t.fail(err)
	}
}

func (t *trial) stamp(result Result) Result {
	if err := context.Cause(t.ctx); err != nil {
		result.Error = err.Error()
	}
	return result
}
