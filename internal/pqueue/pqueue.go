// Package pqueue is a priority queue whose entries live inside their values,
// so that adding allocates nothing and any entry can be removed or moved.
package pqueue

import "container/heap"

// Entry is a value's membership of at most one Queue. The zero Entry is in none.
type Entry[T any] struct {
	Value    T
	key      int64
	position int // index + 1
}

// Key is the priority that the entry was last given.
func (e *Entry[T]) Key() int64 { return e.key }

// Queue yields the lowest key first. It is not safe for concurrent use.
type Queue[T any] struct{ entries entries[T] }

// Len is the number of entries.
func (q *Queue[T]) Len() int { return len(q.entries) }

// First returns the entry with the lowest key, or nil.
func (q *Queue[T]) First() *Entry[T] {
	if len(q.entries) == 0 {
		return nil
	}
	return q.entries[0]
}

// Set adds an entry, or moves it.
func (q *Queue[T]) Set(e *Entry[T], key int64) {
	e.key = key
	if e.position == 0 {
		heap.Push(&q.entries, e)
	} else {
		heap.Fix(&q.entries, e.position-1)
	}
}

// Remove takes an entry out, if it is in.
func (q *Queue[T]) Remove(e *Entry[T]) {
	if e.position != 0 {
		heap.Remove(&q.entries, e.position-1)
	}
}

type entries[T any] []*Entry[T]

func (s entries[T]) Len() int           { return len(s) }
func (s entries[T]) Less(i, j int) bool { return s[i].key < s[j].key }

func (s entries[T]) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].position, s[j].position = i+1, j+1
}

func (s *entries[T]) Push(x any) {
	e := x.(*Entry[T])
	*s = append(*s, e)
	e.position = len(*s)
}

func (s *entries[T]) Pop() any {
	last := len(*s) - 1
	e := (*s)[last]
	(*s)[last], *s = nil, (*s)[:last]
	e.position = 0
	return e
}
