package load

// attachLive gives the hosts what was learned on the machines themselves.
func (l *loader) attachLive() {}
