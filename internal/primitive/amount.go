package primitive

import (
	"math"

	"github.com/relock-go/relock/internal/errs"
)

// MaxAmount is the largest count or limit that Java can read.
const MaxAmount = math.MaxInt32

// CheckAmount rejects a number outside least to most.
func CheckAmount(action, name string, n, least, most int) error {
	if n < least || n > most {
		return errs.During(action, name, errs.Invalidf("the number must be from %d to %d, not %d", least, most, n))
	}
	return nil
}
