package engine

import "iter"

// link is a value's membership of one list, kept inside the value.
type link[T any] struct {
	older, newer *link[T]
	value        T
}

// list runs from its newest member to its oldest. The zero list is empty.
type list[T any] struct{ newest *link[T] }

func (l *list[T]) add(member *link[T], value T) {
	member.value, member.older = value, l.newest
	if l.newest != nil {
		l.newest.newer = member
	}
	l.newest = member
}

// remove takes out a member that is in the list.
func (l *list[T]) remove(member *link[T]) {
	if member.newer != nil {
		member.newer.older = member.older
	} else {
		l.newest = member.older
	}
	if member.older != nil {
		member.older.newer = member.newer
	}
	member.older, member.newer = nil, nil
}

// all lets the loop remove the member that it is at.
func (l list[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for member := l.newest; member != nil; {
			older := member.older
			if !yield(member.value) {
				return
			}
			member = older
		}
	}
}
