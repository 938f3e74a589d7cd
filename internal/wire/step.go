package wire

// The steps that every kind of hold has. Their second argument is the hold's id.
const (
	Acquire = "acquire"
	Renew   = "renew"
	Release = "release"
)

// The queries whose number is the same on servers that are in step, as a TTL is not.
const (
	Depth     = "depth"
	LastToken = "token"
)

// The flags of an acquire, as prelude.lua describes them.
const (
	FlagFenced       = "f"
	FlagNonReentrant = "n"
	FlagLeftover     = "l"
	FlagPass         = "p"
	FlagDeaf         = "d"
)

// The flags of a release.
const (
	FlagMinHold = "m"
	FlagAbort   = "a"
	FlagQuiet   = "q"
)
