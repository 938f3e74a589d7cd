package wire

// The steps that every kind of hold has. Their second argument is the hold's id.
const (
	Acquire = "acquire"
	Renew   = "renew"
	Release = "release"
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
