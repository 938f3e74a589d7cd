package history

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadKeepsTheLastWholeStateOfEachOp(t *testing.T) {
	var file bytes.Buffer
	journal := NewJournal(&file)
	for _, op := range []Op{
		held("a", Exclusive, 10, 20), held("b", Shared, 50, 60), held("a", Exclusive, 10, 30), held("a", Exclusive, 10, 40),
	} {
		require.NoError(t, journal.Write(op))
	}
	file.Truncate(file.Len() - 5)

	ops, err := Read(&file)
	require.NoError(t, err)
	assert.Equal(t, []Op{held("a", Exclusive, 10, 30), held("b", Shared, 50, 60)}, ops)
}

func TestReadRejectsADamagedJournal(t *testing.T) {
	_, err := Read(strings.NewReader("{\"Actor\":\n}\n{}\n"))
	assert.Error(t, err)
}
