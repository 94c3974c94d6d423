package binlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// jsonNode is a value that is opened only as far as the differences reach into it.
type jsonNode struct {
	key     []byte
	value   jsonValue
	opened  bool
	object  bool
	members []jsonNode
}

const (
	patchReplace = iota
	patchInsert
	patchRemove
)

// appendPatchedJSON prints a document with the differences of a partial update applied.
func appendPatchedJSON(out, before, patches []byte) ([]byte, bool) {
	if before == nil {
		return out, false
	}
	root := jsonNode{value: jsonDocument(before)}
	budget := len(before) + len(patches)
	for r := (reader{data: patches}); r.more(); {
		operation, path := r.fixed(1), string(r.bytes(r.packed()))
		var value jsonValue
		if operation != patchRemove {
			value = jsonDocument(r.bytes(r.packed()))
		}
		if r.failed || operation > patchRemove || !root.patch(operation, path, value, &budget) {
			return out, false
		}
	}
	p := newJSONPrinter(out, len(before)+len(patches))
	ok := p.printNode(&root, 0)
	return p.out, ok
}

// open lists a container's members. The budget is how many a sound document could have in all.
func (n *jsonNode) open(budget *int) bool {
	if n.opened {
		return true
	}
	c, ok := n.value.container()
	if *budget -= c.count; !ok || *budget < 0 {
		return false
	}
	n.opened, n.object, n.members = true, c.object, make([]jsonNode, c.count)
	for i := 0; i < c.count && ok; i++ {
		if n.members[i].value, ok = c.value(i); ok && c.object {
			n.members[i].key, ok = c.key(i)
		}
	}
	return ok
}

func (n *jsonNode) patch(operation uint64, path string, value jsonValue, budget *int) bool {
	path, rooted := strings.CutPrefix(path, "$")
	for rooted && path != "" && n.open(budget) {
		leg, ok := n.find(path)
		switch {
		case !ok, !leg.exists && (leg.rest != "" || operation != patchInsert):
			return false
		case leg.rest != "":
			n, path = &n.members[leg.index], leg.rest
			continue
		case operation == patchRemove:
			n.members = slices.Delete(n.members, leg.index, leg.index+1)
		case operation == patchReplace, n.object && leg.exists:
			n.members[leg.index] = jsonNode{key: leg.key, value: value}
		default:
			n.members = slices.Insert(n.members, leg.index, jsonNode{key: leg.key, value: value})
		}
		return true
	}
	return false
}

// pathLeg is where the first step of a path leads, or where it would be inserted.
type pathLeg struct {
	index  int
	exists bool
	key    []byte
	rest   string
}

func (n *jsonNode) find(path string) (leg pathLeg, ok bool) {
	if !n.object {
		number, rest, closed := strings.Cut(path[1:], "]")
		fromEnd, relative := strings.CutPrefix(number, "last")
		index, err := strconv.Atoi(cmp.Or(fromEnd, "0"))
		if relative {
			index += len(n.members) - 1
		}
		leg = pathLeg{index: min(index, len(n.members)), exists: index < len(n.members), rest: rest}
		return leg, path[0] == '[' && closed && err == nil && index >= 0
	}
	name, ok := strings.CutPrefix(path, ".")
	if strings.HasPrefix(name, `"`) {
		decoder := json.NewDecoder(strings.NewReader(name))
		quoted := name
		ok = ok && decoder.Decode(&name) == nil
		leg.rest = quoted[decoder.InputOffset():]
	} else if end := strings.IndexAny(name, ".["); end >= 0 {
		name, leg.rest = name[:end], name[end:]
	}
	leg.key = []byte(name)
	leg.index, leg.exists = slices.BinarySearchFunc(n.members, leg.key, func(member jsonNode, key []byte) int {
		return cmp.Or(len(member.key)-len(key), bytes.Compare(member.key, key))
	})
	return leg, ok
}

func (p *jsonPrinter) printNode(n *jsonNode, depth int) bool {
	if !n.opened || depth > maxJSONDepth {
		return p.print(n.value, depth)
	}
	p.out = append(p.out, brackets(n.object)[0])
	for i := range n.members {
		if p.startMember(i, n.object, n.members[i].key); !p.printNode(&n.members[i], depth+1) {
			return false
		}
	}
	p.out = append(p.out, brackets(n.object)[1])
	return true
}
