package api

func (r routes) reactorRoutes() {}
