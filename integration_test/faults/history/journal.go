package history

import (
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// Journal writes each Op at once, so that a killed process leaves its history behind.
// An Op may be written again as more of it becomes known.
type Journal struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

// NewJournal returns a Journal that is safe for concurrent use.
func NewJournal(w io.Writer) *Journal { return &Journal{encoder: json.NewEncoder(w)} }

// Write records the state of op.
func (j *Journal) Write(op Op) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.encoder.Encode(op)
}

// Read returns the last state of each Op in a journal. It ignores a last line cut short by a kill.
func Read(r io.Reader) ([]Op, error) {
	type identity struct {
		actor  string
		serial int
	}
	var ops []Op
	index := map[identity]int{}
	for decoder := json.NewDecoder(r); ; {
		var op Op
		if err := decoder.Decode(&op); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return ops, nil
		} else if err != nil {
			return nil, err
		}
		id := identity{op.Actor, op.Serial}
		if at, seen := index[id]; seen {
			ops[at] = op
		} else {
			index[id] = len(ops)
			ops = append(ops, op)
		}
	}
}
