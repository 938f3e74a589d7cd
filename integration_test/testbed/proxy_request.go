package testbed

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
)

// readRequest reads the commands that have arrived together, each one whole.
// It returns their bytes, and the text that traps and tallies search.
func readRequest(in *bufio.Reader) (data []byte, text string, err error) {
	var raw bytes.Buffer
	var words strings.Builder
	for first := true; first || in.Buffered() > 0; first = false {
		count, err := readLength(in, &raw)
		if err != nil {
			return nil, "", err
		}
		var isEval bool
		for i := range count {
			arg, err := readArgument(in, &raw)
			if err != nil {
				return nil, "", err
			}
			if i == 0 {
				isEval = bytes.EqualFold(arg, []byte("eval"))
			}
			if !isEval || i != 1 {
				words.Write(arg)
				words.WriteByte(' ')
			}
		}
	}
	return raw.Bytes(), words.String(), nil
}

// readLength reads a line such as "*3" or "$5".
func readLength(in *bufio.Reader, raw *bytes.Buffer) (int, error) {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	raw.Write(line)
	n, err := strconv.ParseUint(string(bytes.TrimSpace(line[1:])), 10, 31)
	return int(n), err
}

func readArgument(in *bufio.Reader, raw *bytes.Buffer) ([]byte, error) {
	size, err := readLength(in, raw)
	if err != nil {
		return nil, err
	}
	arg := make([]byte, size+len("\r\n"))
	if _, err := io.ReadFull(in, arg); err != nil {
		return nil, err
	}
	raw.Write(arg)
	return arg[:size], nil
}
