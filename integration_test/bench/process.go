package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	javaProject = "redisson"
	exitGrace   = 5 * time.Second
)

// process is a worker. It stays alive, warm and idle between its jobs.
type process struct {
	cmd     *exec.Cmd
	exited  chan struct{}
	orders  io.WriteCloser
	output  *os.File
	replies *json.Decoder
	warm    bool
}

var buildJava = sync.OnceValue(func() error {
	stamp := filepath.Join(javaProject, "target", "built")
	if javaUnchangedSince(stamp) {
		return nil
	}
	log.Print("building the Redisson worker")
	maven := exec.Command("mvn", "-q", "-B", "-f", javaProject, "compile", "dependency:copy-dependencies")
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("building Redisson's worker needs Maven and JDK 17, and this command's own folder as the "+
			"working directory (-libs can leave Redisson out): %w\n%s", err, output)
	}
	return os.WriteFile(stamp, nil, 0o644)
})

// javaUnchangedSince spares a short run the seconds that Maven takes to find nothing to do.
func javaUnchangedSince(stamp string) bool {
	built, err := os.Stat(stamp)
	sources, _ := filepath.Glob(filepath.Join(javaProject, "src", "main", "java", "bench", "*.java")) // the pattern is valid
	return err == nil && !slices.ContainsFunc(append(sources, filepath.Join(javaProject, "pom.xml")), func(path string) bool {
		source, err := os.Stat(path)
		return err != nil || source.ModTime().After(built.ModTime())
	})
}

func workerCommand(library worker.Library, profile string) (*exec.Cmd, error) {
	if library != worker.Redisson {
		self, err := os.Executable()
		return exec.Command(self, "-worker", string(library), "-cpuprofile", profile), err
	}
	classPath := filepath.Join(javaProject, "target", "classes") + ":" + filepath.Join(javaProject, "target", "dependency", "*")
	// The parallel collector is the one for throughput, and does nothing while the JVM is idle.
	return exec.Command("java", "-XX:+UseParallelGC", "-Xms512m", "-Xmx512m",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath, "bench.Main"), buildJava()
}

func startProcess(library worker.Library, profile string) (*process, error) {
	cmd, err := workerCommand(library, profile)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd}
	if p.orders, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	// StdoutPipe would give no read deadline.
	output, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	cmd.Stdout, cmd.Stderr = childEnd, os.Stderr
	p.output, p.replies = output, json.NewDecoder(output)
	if p.exited, err = testbed.StartChild(cmd); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return p, nil
}

func (p *process) stop() {
	_ = p.orders.Close() // already closed if the worker has died
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		_ = p.cmd.Process.Kill() // fails only if it has just exited
		<-p.exited
	}
	_ = p.output.Close() // only read from
}

func (p *process) reply(ctx context.Context) (result worker.Result, err error) {
	defer context.AfterFunc(ctx, func() { _ = p.output.SetReadDeadline(time.Now()) })()
	if err := p.replies.Decode(&result); err != nil {
		return result, fmt.Errorf("the worker did not answer: %w", errors.Join(err, ctx.Err()))
	}
	if result.Error != "" {
		return result, errors.New(result.Error)
	}
	return result, nil
}

// team is the processes that share a job.
type team []*process

// step moves every process on to the next step of a job, and waits for them all.
func (t team) step(ctx context.Context, job worker.Job) ([]worker.Result, error) {
	for i, p := range t {
		job.Process = i
		if err := json.NewEncoder(p.orders).Encode(job); err != nil {
			return nil, err
		}
	}
	results := make([]worker.Result, len(t))
	for i, p := range t {
		var err error
		if results[i], err = p.reply(ctx); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (t team) stop() {
	var stopping sync.WaitGroup
	for _, p := range t {
		stopping.Go(p.stop)
	}
	stopping.Wait()
}
