package analyzer

import (
	"regexp/syntax"
	"unicode/utf8"
)

// backtracker runs a pattern by memoised backtracking, as RE2's BitState does: it takes no branch twice at one position,
// so a search is linear in the text.
type backtracker struct {
	pending []thread
	visited []uint64 // a bit for each instruction, at each position from base on
	base    int
}

// thread is a branch that is still to be tried.
type thread struct {
	pc    uint32
	at    int
	group [2]int
}

// findAll is Python's re.findall: it yields each match from left to right, or its group if the pattern has one.
func (p *pattern) findAll(b *backtracker, text []byte, yield func([]byte)) {
	b.visited = b.visited[:0]
	for start, mayBeEmpty := 0, true; start <= len(text); {
		if (start-b.base)*len(p.program.Inst) >= 64*len(b.visited) || len(b.visited) == 0 { // no later search reaches what it holds
			b.visited, b.base = b.visited[:0], start
		}
		match, found := p.matchAt(b, text, start, mayBeEmpty)
		switch {
		case !found && start == len(text):
			return
		case !found:
			start, mayBeEmpty = start+encodedLength(text[start]), true
			continue
		case p.hasGroup:
			yield(text[match.group[0]:match.group[1]])
		default:
			yield(text[start:match.at])
		}
		b.visited, start, mayBeEmpty = b.visited[:0], match.at, match.at > start
	}
}

func (p *pattern) matchAt(b *backtracker, text []byte, start int, mayBeEmpty bool) (thread, bool) {
	b.pending = append(b.pending[:0], thread{pc: uint32(p.program.Start), at: start})
	for len(b.pending) > 0 {
		t := b.pending[len(b.pending)-1]
		b.pending = b.pending[:len(b.pending)-1]
		for alive := true; alive; {
			inst := &p.program.Inst[t.pc]
			switch inst.Op {
			case syntax.InstMatch:
				if alive = false; mayBeEmpty || t.at > start {
					return t, true
				}
			case syntax.InstAlt, syntax.InstAltMatch:
				if alive = b.visit((t.at-b.base)*len(p.program.Inst) + int(t.pc)); alive {
					b.pending = append(b.pending, thread{inst.Arg, t.at, t.group})
				}
			case syntax.InstCapture:
				t.group[inst.Arg%2] = t.at
			case syntax.InstEmptyWidth:
				alive = syntax.EmptyOp(inst.Arg)&^p.context(text, t.at) == 0
			case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
				r, size := utf8.DecodeRune(text[t.at:])
				alive, t.at = size > 0 && inst.MatchRune(r), t.at+size
			default:
				alive = inst.Op == syntax.InstNop
			}
			t.pc = inst.Out
		}
	}
	return thread{}, false
}

// visit sets a bit, and reports whether it was clear.
func (b *backtracker) visit(bit int) bool {
	for len(b.visited) <= bit/64 {
		b.visited = append(b.visited, 0)
	}
	before := b.visited[bit/64]
	b.visited[bit/64] |= 1 << (bit % 64)
	return b.visited[bit/64] != before
}

// context returns the assertions that hold at a position.
func (p *pattern) context(text []byte, at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before, _ = utf8.DecodeLastRune(text[:at])
	}
	if at < len(text) {
		after, _ = utf8.DecodeRune(text[at:])
	}
	holds := syntax.EmptyOpContext(p.asASCII(before), p.asASCII(after))
	if p.dollar && after == '\n' && at == len(text)-1 {
		holds |= syntax.EmptyEndText
	}
	return holds
}

// asASCII gives a word character of another script a stand-in that package syntax knows for one.
func (p *pattern) asASCII(r rune) rune {
	if r >= utf8.RuneSelf && !p.ascii && propertiesOf(r)&word != 0 {
		return 'a'
	}
	return r
}
