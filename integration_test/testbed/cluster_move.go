package testbed

import "fmt"

// Move is a slot on its way from one master to another.
type Move struct {
	From, To *Server
	cluster  *Cluster
	slot     int
	toID     string
}

// MoveSlot moves a slot and its keys to a master.
func (c *Cluster) MoveSlot(slot int, to *Server) error {
	move, err := c.BeginMove(slot, to)
	if err != nil {
		return err
	}
	return move.Finish()
}

// BeginMove opens a slot's move to another master, and moves no key yet. From now on the source
// answers ASK for keys it lacks, and TRYAGAIN to a script that has only some of its keys there.
func (c *Cluster) BeginMove(slot int, to *Server) (*Move, error) {
	from, err := c.masterOfSlot(slot)
	if err != nil {
		return nil, err
	}
	if from == to {
		return nil, fmt.Errorf("slot %d is already on %s", slot, to.Addr())
	}
	fromID, err := nodeID(from)
	if err != nil {
		return nil, err
	}
	m := &Move{From: from, To: to, cluster: c, slot: slot}
	if m.toID, err = nodeID(to); err != nil {
		return nil, err
	}
	if err := m.setSlot(to, "IMPORTING", fromID); err != nil {
		return nil, err
	}
	return m, m.setSlot(from, "MIGRATING", m.toID)
}

// MoveKeys moves the named keys.
func (m *Move) MoveKeys(keys ...string) error {
	host, port := hostPort(m.To)
	args := []any{"MIGRATE", host, port, "", 0, adminTimeout.Milliseconds(), "KEYS"}
	for _, key := range keys {
		args = append(args, key)
	}
	return admin(m.From, args...).Err()
}

// MoveAllKeys empties the slot on its source.
func (m *Move) MoveAllKeys() error {
	for {
		keys, err := admin(m.From, "CLUSTER", "GETKEYSINSLOT", m.slot, 1000).StringSlice()
		if err != nil || len(keys) == 0 {
			return err
		}
		if err := m.MoveKeys(keys...); err != nil {
			return err
		}
	}
}

// Finish moves the remaining keys and gives the slot to its new master.
func (m *Move) Finish() error {
	if err := m.MoveAllKeys(); err != nil {
		return err
	}
	masters, err := m.cluster.Masters()
	if err != nil {
		return err
	}
	// The target comes first, or for a moment each end would point at the other.
	return append(Group{m.To, m.From}, masters.Without(m.To, m.From)...).each(func(master *Server) error {
		return m.setSlot(master, "NODE", m.toID)
	})
}

func (m *Move) setSlot(node *Server, state, id string) error {
	return admin(node, "CLUSTER", "SETSLOT", m.slot, state, id).Err()
}
