package redisson_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

// build compiles the Java program against one version of Redisson, and returns its class path.
func build(t *testing.T, version string) string {
	t.Helper()
	for _, program := range []string{"java", "mvn"} {
		if _, err := exec.LookPath(program); err != nil {
			testbed.Skip(t, program+" on PATH (JDK 17 or later, and Maven)")
		}
	}
	output, err := exec.CommandContext(t.Context(), "mvn", "--batch-mode", "--quiet", "-Dredisson.version="+version, "compile").CombinedOutput()
	require.NoError(t, err, "%s", output)
	target := filepath.Join("target", version)
	return filepath.Join(target, "classes") + string(filepath.ListSeparator) + filepath.Join(target, "dependency", "*")
}

// A jvm is the running Java program. Main.java describes what it reads and writes.
type jvm struct {
	cmd     *exec.Cmd
	stdin   io.Writer
	log     bytes.Buffer // may be read once ended is closed
	ended   chan struct{}
	ids     atomic.Int64
	pending sync.Map // call id -> chan answer
}

type answer struct {
	value string
	err   error
}

func startJVM(t *testing.T, classPath string) *jvm {
	t.Helper()
	vm := &jvm{ended: make(chan struct{})}
	vm.cmd = exec.Command("java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath, "peer.Main")
	vm.cmd.Stderr = &vm.log
	var err error
	vm.stdin, err = vm.cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := vm.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, vm.cmd.Start())
	go vm.deliverAnswers(stdout)
	t.Cleanup(func() {
		vm.kill()
		if t.Failed() {
			t.Logf("Java's log:\n%s", &vm.log)
		}
	})
	return vm
}

func (vm *jvm) deliverAnswers(stdout io.Reader) {
	defer close(vm.ended)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		id, rest, _ := strings.Cut(lines.Text(), "\t")
		status, text, _ := strings.Cut(rest, "\t")
		reply := answer{value: text}
		if status != "ok" {
			reply = answer{err: errors.New(text)}
		}
		if waiting, ok := vm.pending.LoadAndDelete(id); ok {
			waiting.(chan answer) <- reply
		}
	}
	_ = vm.cmd.Wait() // it only ever ends by being killed
}

func (vm *jvm) kill() {
	_ = vm.cmd.Process.Kill() // fails if it has been killed already
	<-vm.ended
}

func (vm *jvm) nextID() string { return strconv.FormatInt(vm.ids.Add(1), 10) }

// An object is a Java object, and the thread that calls it.
type object struct {
	vm             *jvm
	handle, thread string
}

// root returns the object that Root.java defines, on the caller's thread.
func (o object) root() object {
	o.handle = "0"
	return o
}

func (vm *jvm) root() object { return object{vm: vm}.root().onNewThread() }

func (o object) onNewThread() object {
	o.thread = o.vm.nextID()
	return o
}

// endThread lets the thread go once its calls are done.
func (o object) endThread() {
	_, _ = io.WriteString(o.vm.stdin, o.thread+"\n") // a JVM that was killed has no threads
}

// start sends a call and does not wait for it.
func (o object) start(method string, args ...argument) <-chan answer {
	id, reply := o.vm.nextID(), make(chan answer, 1)
	o.vm.pending.Store(id, reply)
	line := strings.Join([]string{id, o.thread, o.handle, method}, "\t")
	for _, arg := range args {
		line += "\t" + string(arg)
	}
	if _, err := io.WriteString(o.vm.stdin, line+"\n"); err != nil {
		reply <- answer{err: err}
	}
	return reply
}

// call returns the result as Java prints it.
func (o object) call(t *testing.T, method string, args ...argument) string {
	t.Helper()
	return await(t, o.start(method, args...))
}

func (o object) get(t *testing.T, method string, args ...argument) object {
	t.Helper()
	o.handle = o.call(t, method, args...)
	return o
}

func (o object) truth(t *testing.T, method string, args ...argument) bool {
	t.Helper()
	value, err := strconv.ParseBool(o.call(t, method, args...))
	require.NoError(t, err)
	return value
}

func (o object) number(t *testing.T, method string, args ...argument) int {
	t.Helper()
	value, err := strconv.Atoi(o.call(t, method, args...))
	require.NoError(t, err)
	return value
}

// An argument is one or more of a Java method's, as Main.java decodes them.
type argument string

func text(s string) argument            { return argument("s" + s) }
func integer(n int) argument            { return argument(fmt.Sprint("i", n)) }
func long(n int64) argument             { return argument(fmt.Sprint("l", n)) }
func duration(d time.Duration) argument { return argument(fmt.Sprint("d", d.Milliseconds())) }
func ref(o object) argument             { return argument("o" + o.handle) }

// withUnit is a long followed by its TimeUnit.
func withUnit(d time.Duration) argument { return long(d.Milliseconds()) + "\tuMILLISECONDS" }

func lockArray(locks []object) argument {
	handles := make([]string, len(locks))
	for i, lock := range locks {
		handles[i] = lock.handle
	}
	return argument("a" + strings.Join(handles, ","))
}
