package api

func (r routes) hostRoutes() {}
