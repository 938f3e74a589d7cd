// Package lua holds the scripts that Relock runs in Redis.
//
// A script is one primitive's steps between prelude.lua and driver.lua, which runs any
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

// The scripts, by primitive: the files that its usual steps need, then the rest.
var (
	Lock      = join(1, "exclusive_cycle lock", "receipt owners fencing exclusive_hash exclusive exclusive_admin")
	Fair      = join(3, "exclusive_cycle owners exclusive_hash exclusive queue fair", "receipt fencing exclusive_admin")
	ReadWrite = join(3, "owners fencing queue readwrite_hash readwrite_holds readwrite", "receipt readwrite_admin")
	Permits   = join(2, "number queue permits_set permits", "receipt permits_admin")
	Counter   = join(1, "receipt number counter", "")
	Latch     = join(1, "receipt number latch", "")
	Inspect   = join(4, "owners number exclusive_hash readwrite_hash permits_set inspect", "")
)

func join(cost int, usual, rest string) *Script {
	source := read("prelude "+usual) + "function load_rest()\n" + read(rest) + "end\n" + read("driver")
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
