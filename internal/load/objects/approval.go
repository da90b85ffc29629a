package objects

func approvalKinds() []kind { return nil }
