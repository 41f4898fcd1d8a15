package journal

// Resume is where a reader goes on, by the bookmarks of all partitions.
type Resume struct {
	Progress
	// Taken has the records beyond Progress that are accepted already, and must be left out. All lie before Through.
	Taken   map[Slot]bool
	Through Position
}

// ResumeFrom joins the bookmarks that the partitions had when a turn was taken.
func ResumeFrom(bookmarks []Bookmark) Resume {
	var r Resume
	for i := range bookmarks {
		if bookmarks[i].Progress.After(&r.Progress) {
			r.Progress = bookmarks[i].Progress
		}
	}
	r.Taken, r.Through = map[Slot]bool{}, r.Position
	for _, bookmark := range bookmarks {
		for _, taken := range bookmark.Ahead {
			if bookmark.Progress.Seek != r.Seek || taken.To.Offset <= r.Offset {
				continue
			}
			if taken.To.Offset > r.Through.Offset {
				r.Through = taken.To
			}
			for slot := range Slots(taken.Slots) {
				r.Taken[slot] = true
			}
		}
	}
	return r
}

// Pass notes that all before a position has been accepted.
func (r *Resume) Pass(to Position) {
	if r.Position = to; to.Offset >= r.Through.Offset {
		r.Taken, r.Through = nil, to
	}
}
