package codecs

import "sort"

// lines maps a chunk's records to the lines of the file. It takes next to no
// room when the records are evenly spaced, so it can be kept without the chunk.
type lines struct {
	runs  []lineRun
	count int
}

// lineRun says that records from index on start at line, line+step and so on.
type lineRun struct{ index, line, step int }

func (l *lines) add(line int) {
	index := l.count
	l.count++
	if len(l.runs) > 0 {
		last := &l.runs[len(l.runs)-1]
		if index == last.index+1 {
			last.step = line - last.line
		}
		if line == last.line+(index-last.index)*last.step {
			return
		}
	}
	l.runs = append(l.runs, lineRun{index: index, line: line})
}

// of returns the line, from 1, on which a record starts, or 0 if it has none.
func (l *lines) of(index int) int {
	if index < 0 || index >= l.count {
		return 0
	}
	run := l.runs[sort.Search(len(l.runs), func(i int) bool { return l.runs[i].index > index })-1]
	return run.line + (index-run.index)*run.step
}
