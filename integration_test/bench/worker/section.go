package worker

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// SectionSize is the length of a Job's Section file.
const SectionSize = int(unsafe.Sizeof(sharedCells{}))

// writerWeight keeps the count of exclusive holders above the count of shared ones, in one cell.
const writerWeight = 1 << 32

// sharedCells has the layout that Section.java expects.
type sharedCells struct {
	inside     atomic.Int64
	lastHolder atomic.Int64 // its Process plus one
	leftAt     atomic.Int64 // Unix nanoseconds
}

// section counts who is inside a lock, in memory that owes nothing to the lock or to Redis.
type section struct {
	*sharedCells
	memory []byte
	limit  int64 // on shared holders; 0 is none
}

func mapSection(path string, limit int) (*section, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	memory, err := syscall.Mmap(int(file.Fd()), 0, SectionSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return &section{(*sharedCells)(unsafe.Pointer(&memory[0])), memory, int64(limit)}, nil
}

func (s *section) unmap() error { return syscall.Munmap(s.memory) }

func weight(exclusive bool) int64 {
	if exclusive {
		return writerWeight
	}
	return 1
}

func (s *section) enter(exclusive bool) error {
	count := s.inside.Add(weight(exclusive))
	writers, sharers := count/writerWeight, count%writerWeight
	if writers > 0 && writers+sharers > 1 || s.limit > 0 && sharers > s.limit {
		return fmt.Errorf("exclusion broken: %d exclusive and %d shared holders at once", writers, sharers)
	}
	return nil
}

func (s *section) leave(exclusive bool) { s.inside.Add(-weight(exclusive)) }

// sinceLeft is the time since the last holder began its release. There is none at first.
func (s *section) sinceLeft() (time.Duration, bool) {
	leftAt := s.leftAt.Load()
	return time.Duration(time.Now().UnixNano() - leftAt), leftAt != 0
}
