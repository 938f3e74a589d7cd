package testbed

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relock-go/relock/internal/keys"
)

// member is a line of CLUSTER NODES.
type member struct {
	server   *Server
	id       string
	masterID string // "-" for a master
	slots    string // ranges, as in "0-99 101"
	suspect  bool
}

// layout is one node's view of the cluster, ordered by id.
type layout []member

// Slot is a key's cluster slot.
func Slot(key string) int { return keys.Slot(key) }

// Masters lists the masters, with slots or without.
func (c *Cluster) Masters() (Group, error) {
	seen, err := c.layout()
	var masters Group
	for _, m := range seen {
		if m.masterID == "-" {
			masters = append(masters, m.server)
		}
	}
	return masters, err
}

// MasterOf returns the master that serves a key.
func (c *Cluster) MasterOf(key string) (*Server, error) { return c.masterOfSlot(Slot(key)) }

// ReplicaOf returns one of a master's replicas.
func (c *Cluster) ReplicaOf(master *Server) (*Server, error) {
	return c.find("replica of "+master.Addr(), func(seen layout, m member) bool {
		return seen.masterFollowedBy(m.server) == master
	})
}

func (c *Cluster) masterOfSlot(slot int) (*Server, error) {
	return c.find(fmt.Sprint("master of slot ", slot), func(_ layout, m member) bool { return m.serves(slot) })
}

func (c *Cluster) find(what string, matches func(layout, member) bool) (*Server, error) {
	seen, err := c.layout()
	for _, m := range seen {
		if matches(seen, m) {
			return m.server, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("found no %s", what), err)
}

// layout is the view of the first node that answers.
func (c *Cluster) layout() (seen layout, err error) {
	for _, node := range c.Nodes {
		if seen, err = c.layoutAt(node); err == nil {
			break
		}
	}
	return seen, err
}

func (c *Cluster) layoutAt(node *Server) (layout, error) {
	text, err := probe(node, "CLUSTER", "NODES").Text()
	var seen layout
	for _, line := range slices.Sorted(strings.Lines(text)) {
		line, _, _ = strings.Cut(line, "[") // slots on the move, which only their two ends list
		fields := strings.Fields(line)
		addr, _, _ := strings.Cut(fields[1], "@")
		if server, err := c.Nodes.at(addr); err == nil {
			seen = append(seen, member{
				server: server, id: fields[0], masterID: fields[3], slots: strings.Join(fields[8:], " "),
				suspect: strings.Contains(fields[2], "fail") || strings.Contains(fields[2], "handshake"),
			})
		}
	}
	return seen, err
}

// masterFollowedBy returns nil for a master.
func (l layout) masterFollowedBy(node *Server) *Server {
	for _, replica := range l {
		for _, master := range l {
			if replica.server == node && replica.masterID == master.id {
				return master.server
			}
		}
	}
	return nil
}

func (m member) serves(slot int) bool {
	for span := range strings.FieldsSeq(m.slots) {
		ends := strings.Split(span, "-")
		first, _ := strconv.Atoi(ends[0])
		last, _ := strconv.Atoi(ends[len(ends)-1])
		if first <= slot && slot <= last {
			return true
		}
	}
	return false
}

func (m member) String() string {
	return fmt.Sprintf("(%s %.6s master=%.6s slots=%s suspect=%t)", m.server.Addr(), m.id, m.masterID, m.slots, m.suspect)
}
