package mapping

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Node is a field that the stream has a use for, itself or by the fields inside it.
type Node struct {
	// ColumnType is the type of a column that the field fills, or 0.
	ColumnType kudu.Type
	Rules      *value.Rules // of that column, or nil
	IsNumber   bool         // the stream reads it as a number somewhere

	parent   *Node
	name     string
	targets  []target
	children map[string]*Node
	folded   map[string]*Node // nil where two children differ only in case
}

// target is a slot that a field fills. Of two fields that spell one path, the one with fewer steps wins.
type target struct {
	slot  int
	steps int
	only  bool // no other spelling exists
}

// maxSplitDots bounds the spellings of a path, which double with each dot.
const maxSplitDots = 6

// IsValue reports whether the field's own value is wanted.
func (n *Node) IsValue() bool { return len(n.targets) > 0 }

// IsParent reports whether fields inside the field are wanted.
func (n *Node) IsParent() bool { return len(n.children) > 0 }

// Slot returns the slot that the field fills, if it fills just one and no other path leads there.
func (n *Node) Slot() (int, bool) {
	if len(n.targets) != 1 || !n.targets[0].only || n.IsParent() {
		return 0, false
	}
	return n.targets[0].slot, true
}

// Child finds a field by its exact name, or else ignoring case. It returns nil for a field of no use.
func (n *Node) Child(name []byte) *Node {
	if child := n.children[string(name)]; child != nil {
		return child
	}
	var buffer [128]byte
	return n.folded[string(appendFolded(buffer[:0], name))]
}

// LastFields remembers the field at each place of an object. Records mostly repeat their order, so it spares a look-up.
type LastFields [64]*Node

// Child is parent.Child, for the field at that place.
func (l *LastFields) Child(parent *Node, place int, name []byte) *Node {
	last := &l[place%len(l)]
	if n := *last; n == nil || n.parent != parent || n.name != string(name) {
		*last = parent.Child(name)
	}
	return *last
}

// Item is Child for the items of an array, which count from 0.
func (n *Node) Item(index int) *Node {
	var buffer [20]byte
	return n.children[string(strconv.AppendInt(buffer[:0], int64(index), 10))]
}

// Heading is Child for a CSV header, where "Unit price" may also stand for unit_price.
func (n *Node) Heading(name []byte) *Node {
	name = bytes.TrimSpace(name)
	if child := n.Child(name); child != nil || !bytes.ContainsAny(name, " -") {
		return child
	}
	return n.Child([]byte(ColumnName(string(name))))
}

// ColumnName joins the words of a CSV heading with underscores.
func ColumnName(heading string) string {
	return strings.Join(strings.FieldsFunc(heading, func(r rune) bool { return r == '-' || unicode.IsSpace(r) }), "_")
}

func appendFolded(dst, name []byte) []byte {
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		dst, name = utf8.AppendRune(dst, unicode.ToLower(r)), name[size:]
	}
	return dst
}

// Fold returns what names that differ only in case have in common.
func Fold(name string) string { return string(appendFolded(nil, []byte(name))) }

func (n *Node) add(name string) *Node {
	if n.children == nil {
		n.children, n.folded = map[string]*Node{}, map[string]*Node{}
	}
	child := &Node{parent: n, name: name}
	n.children[name] = child
	if _, taken := n.folded[Fold(name)]; taken {
		n.folded[Fold(name)] = nil
	} else {
		n.folded[Fold(name)] = child
	}
	return child
}

func (n *Node) reach(name string) *Node {
	if child := n.Child([]byte(name)); child != nil {
		return child
	}
	return n.add(name)
}

func (n *Node) aim(t target, rules *value.Rules) {
	n.targets = append(n.targets, t)
	if rules == nil {
		return
	}
	if n.IsNumber = n.IsNumber || value.IsNumeric(rules.Type); n.Rules == nil {
		n.Rules, n.ColumnType = rules, rules.Type
	}
}

var bracketedIndex = regexp.MustCompile(`\[(\d+)\]`)

// addPath leads every spelling of a path to a slot: a.b is both the field "a.b" and the field b inside a, and a[0] is also a.0.
func (n *Node) addPath(path string, t target, rules *value.Rules) {
	if dotted := bracketedIndex.ReplaceAllString(path, ".$1"); dotted != path {
		n.reach(path).aim(t, rules)
		path, t.steps = dotted, t.steps+1
	}
	dots := strings.Count(path, ".")
	t.only = t.steps == 0 && dots == 0
	n.reach(path).aim(t, rules)
	t.steps++
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}
		n.reach(path[:i]).addPath(path[i+1:], t, rules)
		if dots > maxSplitDots {
			return
		}
	}
}
