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

// The scripts, by primitive.
var (
	Lock      = join(1, "receipt", "owners", "fencing", "exclusive_hash", "exclusive", "exclusive_admin", "lock")
	Fair      = join(3, "receipt", "owners", "fencing", "exclusive_hash", "exclusive", "exclusive_admin", "queue", "fair")
	ReadWrite = join(3, "receipt", "owners", "fencing", "queue", "readwrite_hash", "readwrite_holds", "readwrite", "readwrite_admin")
	Permits   = join(2, "receipt", "number", "queue", "permits_set", "permits", "permits_admin")
	Counter   = join(1, "receipt", "number", "counter")
	Latch     = join(1, "receipt", "number", "latch")
	Inspect   = join(4, "owners", "number", "exclusive_hash", "readwrite_hash", "permits_set", "inspect")
)

func join(cost int, names ...string) *Script {
	var source strings.Builder
	for _, name := range append(append([]string{"prelude"}, names...), "driver") {
		text, err := files.ReadFile(name + ".lua")
		if err != nil {
			panic(err) // a misspelt name above, which no build survives
		}
		source.Write(text)
	}
	return &Script{Source: source.String(), SHA: redis.NewScript(source.String()).Hash(), Cost: cost}
}
