// Package yamldoc reads YAML that a person typed, with errors that give the
// line and the fix.
//
//	top, err := yamldoc.Parse(data)
//	err = yamldoc.EachKey(top, func(key, value *yaml.Node) error { ... })
//
// A file holds one document: a second would be dropped without a word.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
)

// Parse returns the value that data holds, which is null for an empty file.
func Parse(data []byte) (*yaml.Node, error) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &document, nil
	} else if err != nil {
		return nil, hint.With(errors.New(strings.TrimPrefix(err.Error(), "yaml: ")),
			"indent with plain spaces, and quote a value that starts with * or holds a colon and a space")
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || !IsNull(next.Content[0])) {
		return nil, hint.With(errors.New("there is more than one document"), "remove the --- line between them")
	}
	return document.Content[0], nil
}

// IsNull reports whether node is missing, empty, null or ~.
func IsNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// Unalias returns what node stands for.
func Unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// EachKey visits a mapping's entries, and refuses a key that is repeated. Null
// counts as an empty mapping.
func EachKey(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if node = Unalias(node); IsNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return hint.With(fmt.Errorf("line %d: want keys with values", node.Line), "write each as `key: value` on a line of its own")
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if first, ok := lines[key.Value]; ok {
			return hint.With(fmt.Errorf("line %d: %q is already set on line %d", key.Line, key.Value, first), "keep one; for several values, write a list")
		}
		lines[key.Value] = key.Line
		if err := visit(key, Unalias(pair[1])); err != nil {
			return err
		}
	}
	return nil
}
