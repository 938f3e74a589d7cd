package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

var namedModules = []string{
	"github.com/redis/go-redis/v9", "github.com/go-redsync/redsync/v4", "github.com/bsm/redislock", "github.com/redis/rueidis",
}

// describe lists what the figures depend on, as found during the run.
func (b *bench) describe() string {
	cpuInfo, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	facts := []string{
		fmt.Sprintf("Machine: %d cores (%s), %s/%s, shared by the libraries, Redis and the delay proxy",
			runtime.NumCPU(), find(`model name\s*: (.+)`, string(cpuInfo)), runtime.GOOS, runtime.GOARCH),
		"Versions: " + strings.Join(b.versions(), ", "),
		fmt.Sprintf("Rounds: %d of %s, interleaved; figures are medians, ± is half the range; the run took %s",
			b.rounds, b.duration, time.Since(b.started).Round(time.Second)),
	}
	for _, n := range networks {
		if trip := b.roundTrips[n]; trip > 0 {
			facts = append(facts, fmt.Sprintf("%s: a PING took %s", n.title(), seconds(trip.Seconds())))
		}
	}
	if len(b.compiling) > 0 {
		facts = append(facts, "JVM: its compiler was busy for "+percent(b.compiling.median())+" of the median timed round")
	}
	return "- " + strings.Join(facts, "\n- ") + "\n"
}

func (b *bench) versions() []string {
	versions := []string{runtime.Version()}
	for _, s := range b.servers {
		info := s.masters[0].Info(context.WithoutCancel(b.ctx), "server").Val()
		versions = append(versions, "Redis "+find(`redis_version:(\S+)`, info))
		break
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if slices.Contains(namedModules, module.Path) {
				versions = append(versions, strings.Split(module.Path, "/")[2]+" "+module.Version)
			}
		}
	}
	if len(b.teams[worker.Redisson]) > 0 {
		// What cannot be found out is printed as unknown.
		jars, _ := filepath.Glob(filepath.Join(javaProject, "target", "dependency", "redisson-*.jar"))
		java, _ := exec.Command("java", "-version").CombinedOutput()
		versions = append(versions, "Redisson "+find(`redisson-(\S+)\.jar`, strings.Join(jars, " "))+" on Java "+find(`version "(.+?)"`, string(java)))
	}
	return versions
}

func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return "unknown"
}
