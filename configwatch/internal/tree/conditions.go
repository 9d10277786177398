package tree

import "strings"

// The relaxed names of the keys that say when a document is active.
const (
	activation = "spring.config.activate"
	onProfile  = activation + ".onprofile"
	oldProfile = "spring.profiles" // before Spring Boot 2.4
)

// activeDocuments returns the documents of the trees that the profiles switch on, without their conditions.
// If no profile is given, the documents that have no condition can name some, as in Spring.
func activeDocuments(trees []*Tree, given []string, u *usage) ([]*document, error) {
	var all, unconditional []*document
	conditions := make(map[*document][]*node)
	for _, t := range trees {
		for _, d := range t.documents {
			finder := conditionFinder{document: d}
			d := &document{d.Tree, finder.strip(d.root, "")}
			if finder.err != nil {
				return nil, finder.err
			}
			all = append(all, d)
			conditions[d] = finder.condition
			if finder.condition == nil {
				unconditional = append(unconditional, d)
			}
		}
	}
	if len(unconditional) == len(all) {
		return all, nil
	}
	profiles, err := newProfileKeys(unconditional, u).active(given)
	if err != nil {
		return nil, err
	}
	var active []*document
	for _, d := range all {
		on, err := anyMatches(conditions[d], profiles)
		if err != nil {
			return nil, err
		}
		included := newIndex([]*document{d}, u).list(includeKey)
		if on && len(included) > 0 {
			return nil, within(includeKey, included[0].fail("a document with a condition cannot add profiles; use spring.profiles.group", nil))
		}
		if on || conditions[d] == nil {
			active = append(active, d)
		}
	}
	return active, nil
}

// A conditionFinder takes the keys of a document's condition out of it.
type conditionFinder struct {
	document  *document
	condition []*node // the expressions, of which one must match
	err       error
}

// strip returns n without those keys, or nil if nothing else is left of it. The name is n's, relaxed.
func (c *conditionFinder) strip(n *node, name string) *node {
	switch {
	case c.isCondition(n, name) && n.isScalar():
		if !n.isNull() {
			c.condition = append(c.condition, n)
		}
		return nil
	case c.isCondition(n, name) && !n.isMapping():
		c.condition = append(c.condition, n.children...)
		return nil
	case strings.HasPrefix(name, activation+"."):
		c.err = within(name, n.fail("this condition cannot be judged; only on-profile can", nil))
		return nil
	case !n.isMapping(), name != "" && !strings.HasPrefix(activation+".", name+"."):
		return n
	}
	stripped := *n
	stripped.children = make([]*node, 0, len(n.children))
	for _, child := range n.children {
		if kept := c.strip(child, strings.TrimPrefix(name+"."+relaxPath(child.key.text), ".")); kept != nil {
			stripped.children = append(stripped.children, kept)
		}
	}
	if name != "" && len(stripped.children) == 0 && len(n.children) > 0 {
		return nil
	}
	return &stripped
}

// isCondition takes the old name for one only in a source with several documents.
func (c *conditionFinder) isCondition(n *node, name string) bool {
	list := strings.TrimSuffix(strings.TrimRight(name, "0123456789"), ".")
	return list == onProfile || list == oldProfile && !n.isMapping() && len(c.document.documents) > 1
}

// anyMatches judges every expression, so that one that is malformed is an error under any profile.
func anyMatches(condition []*node, active map[string]bool) (matches bool, _ error) {
	for _, n := range condition {
		for text := range strings.SplitSeq(n.value.text, ",") {
			e := expression{rest: strings.TrimSpace(text), active: active}
			match, ok := e.whole()
			if !ok {
				return false, n.fail(`the profiles cannot be judged; write names joined by "&" or "|", with "!" and brackets`, nil)
			}
			matches = matches || match
		}
	}
	return matches, nil
}
