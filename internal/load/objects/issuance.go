package objects

func issuanceKinds() []kind { return nil }
