package seen

// indexObjects adds the requests and cert-manager's objects to the scene.
func (s *scene) indexObjects() {
	s.requests = listedRequests(s.Listed)
}
