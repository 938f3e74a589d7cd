package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestReadmeOpensWithTheQuickstart(t *testing.T) {
	first := goBlock.FindStringSubmatch(read(t, "../README.md"))
	require.NotNil(t, first, "README.md has no Go block")
	require.Equal(t, read(t, "quickstart/main.go"), first[1])
}

func TestDocsShowEveryRecipeAsCompiled(t *testing.T) {
	recipes, err := filepath.Glob("*/recipe.go")
	require.NoError(t, err)
	afterImports := regexp.MustCompile(`(?s)\n\)\n\n(.*)`)
	var compiled, shown []string
	for _, recipe := range recipes {
		compiled = append(compiled, afterImports.FindStringSubmatch(read(t, recipe))[1])
	}
	for _, block := range goBlock.FindAllStringSubmatch(read(t, "../docs/recipes.md"), -1) {
		shown = append(shown, block[1])
	}
	require.NotEmpty(t, compiled)
	require.ElementsMatch(t, compiled, shown)
}
