package engine

// maxSpares covers the calls that a busy Client has in flight.
const maxSpares = 1024

// spares keeps sites or lines for reuse: an uncontended acquire needs them only briefly.
// A message or timer that arrives late for a former use is just a needless hint to the next.
type spares[T any] []*T

func (s *spares[T]) put(spare *T) {
	if len(*s) < maxSpares {
		*s = append(*s, spare)
	}
}

// take returns nil if there is none.
func (s *spares[T]) take() (spare *T) {
	if last := len(*s) - 1; last >= 0 {
		spare, *s = (*s)[last], (*s)[:last]
	}
	return spare
}
