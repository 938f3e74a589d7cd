package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/relock-go/relock/rlock"
)

// lockView is a lock as the commands print it. The JSON names are part of the interface.
type lockView struct {
	Name      string       `json:"name"`
	NameBytes []byte       `json:"name_base64,omitempty"` // for a name that a JSON string cannot carry
	Kind      rlock.Kind   `json:"kind"`
	TTL       int64        `json:"ttl_ms"`
	Holders   []holderView `json:"holders"`
	Truncated bool         `json:"truncated"`
	Waiters   int          `json:"waiters"`
	Listeners int          `json:"listeners"`
	Limit     *int         `json:"limit,omitempty"`
	Available *int         `json:"available,omitempty"`
	Value     *int         `json:"value,omitempty"`
}

type holderView struct {
	ID        string     `json:"id"`
	Kind      rlock.Kind `json:"kind"`
	Owner     string     `json:"owner"`
	Host      string     `json:"host,omitempty"`
	PID       int        `json:"pid,omitempty"`
	Goroutine int64      `json:"goroutine,omitempty"`
	Java      bool       `json:"java"`
	Label     string     `json:"label,omitempty"`
	Depth     int        `json:"depth"`
	Age       int64      `json:"age_ms"`
	TTL       int64      `json:"ttl_ms"`
	Token     int64      `json:"token,omitempty"`

	holder rlock.Holder
}

func viewOf(name string, info rlock.Info) lockView {
	view := lockView{
		Name: name, Kind: cmp.Or(info.Kind, "free"), TTL: info.TTL.Milliseconds(), Holders: []holderView{},
		Truncated: info.Truncated, Waiters: info.Waiters, Listeners: info.Listeners,
	}
	if !utf8.ValidString(name) {
		view.NameBytes = []byte(name)
	}
	switch info.Kind {
	case rlock.KindSemaphore:
		view.Limit, view.Available = &info.Limit, &info.Available
	case rlock.KindNumber:
		view.Value = &info.Available
	}
	for _, h := range info.Holders {
		view.Holders = append(view.Holders, holderView{
			ID: shortID(h), Kind: h.Kind, Owner: h.Owner, Host: h.Host, PID: h.PID, Goroutine: h.Goroutine,
			Java: h.Java, Label: h.Label, Depth: h.Depth, Age: h.Age.Milliseconds(), TTL: h.TTL.Milliseconds(),
			Token: h.Token, holder: h,
		})
	}
	return view
}

// shortID names one holding in a form that can be typed: Holder.ID may be raw bytes, or empty.
// A lock reads as plain or fair as its queue comes and goes, so only a write side is told apart.
func shortID(h rlock.Holder) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %t", h.ID, h.Owner, h.Kind == rlock.KindWrite))
	return fmt.Sprintf("%x", sum[:6])
}

// who describes a holder in one cell.
func (h holderView) who() string {
	switch {
	case h.Java && h.Owner == "":
		return "java"
	case h.Java:
		return "java " + cell(h.Owner)
	case h.Host != "":
		return fmt.Sprintf("%s pid %d goroutine %d", cell(h.Host), h.PID, h.Goroutine)
	case h.Owner == "":
		return "(released; shut by min-hold)"
	}
	return cell(h.Owner)
}

// waiting is the larger count: a queue lists calls, and a plain lock shows only listening clients.
func (v lockView) waiting() int {
	return max(v.Waiters, v.Listeners)
}

// print writes the lock and a table of its holders.
func (v lockView) print() error {
	rows := [][]string{{"name:", cell(v.Name)}, {"kind:", string(v.Kind)}}
	if v.Value != nil {
		rows = append(rows, []string{"value:", fmt.Sprintf("%d (a counter, a latch, an idle semaphore's limit, or other data)", *v.Value)})
	}
	if v.Limit != nil {
		rows = append(rows, []string{"permits:", fmt.Sprintf("%d of %d free", *v.Available, *v.Limit)})
	}
	if v.TTL > 0 {
		rows = append(rows, []string{"ttl:", briefly(v.TTL)})
	}
	rows = append(rows, []string{"waiting:", fmt.Sprintf("%d queued, %d listening", v.Waiters, v.Listeners)})
	if v.Truncated {
		rows = append(rows, []string{"holders:", fmt.Sprintf("more than the %d shown", len(v.Holders))})
	}
	if len(v.Holders) > 0 {
		rows = append(rows, nil, []string{"ID", "KIND", "HOLDER", "DEPTH", "AGE", "TTL", "TOKEN", "LABEL"})
	}
	for _, h := range v.Holders {
		token := "-"
		if h.Token != 0 {
			token = strconv.FormatInt(h.Token, 10)
		}
		rows = append(rows, []string{h.ID, string(h.Kind), h.who(), strconv.Itoa(h.Depth), briefly(h.Age), briefly(h.TTL), token, cell(h.Label)})
	}
	return printTable(rows)
}
