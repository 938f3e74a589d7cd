// Package lua holds the scripts that Relock runs in Redis.
//
// A script is one primitive's steps after prelude.lua, and then driver.lua, which runs any
// number of those steps in one call.
package lua

import (
	"embed"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed *.lua
var files embed.FS

// Script is the Lua for one primitive.
type Script struct {
	Source string
	SHA    string
	// Cost is the work of a typical step, with the plain lock's as 1. It bounds a batch.
	Cost int
}

// The scripts, by primitive.
var (
	Lock      = join(1, "lock_cycle prelude receipt owners fencing exclusive_hash exclusive exclusive_admin lock")
	Fair      = join(3, "prelude receipt owners fencing exclusive_hash exclusive exclusive_admin queue fair")
	ReadWrite = join(4, "prelude receipt owners fencing queue readwrite_hash readwrite_holds readwrite readwrite_admin")
	Permits   = join(3, "prelude receipt number queue permits_set permits permits_admin")
	Counter   = join(1, "prelude receipt number counter")
	Latch     = join(1, "prelude receipt number latch")
	Inspect   = join(16, "prelude owners number exclusive_hash readwrite_hash permits_set inspect")
)

func join(cost int, names string) *Script {
	source := read("batch " + names + " driver")
	return &Script{Source: source, SHA: redis.NewScript(source).Hash(), Cost: cost}
}

func read(names string) string {
	var source strings.Builder
	for name := range strings.FieldsSeq(names) {
		text, err := files.ReadFile(name + ".lua")
		if err != nil {
			panic(err) // a misspelt name above, which no test survives
		}
		source.Write(text)
	}
	return source.String()
}
