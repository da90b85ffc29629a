package objects

func admissionKinds() []kind { return nil }
