package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// printable returns text as it is, or quoted if a terminal could act on it or hide some of it.
func printable(text string) string {
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
	if unsafe || !utf8.ValidString(text) {
		return strconv.Quote(text)
	}
	return text
}

// cell is printable, and also quotes what would blur a table's columns.
func cell(text string) string {
	if text == "" {
		return "-"
	}
	if text == "-" || strings.ContainsAny(text, ` "`) {
		return strconv.Quote(text)
	}
	return printable(text)
}

func briefly(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	switch {
	case d <= 0:
		return "-"
	case d < time.Second:
		return d.String()
	}
	return d.Round(time.Second).String()
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

// printJSON also escapes the control characters that JSON allows bare, such as U+009B and U+202E.
func printJSON(value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, r := range string(data) {
		if r == '\n' || strconv.IsPrint(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	_, err = fmt.Println(text.String())
	return err
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
