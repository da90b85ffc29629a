package objects

func liveKinds() []kind { return nil }
