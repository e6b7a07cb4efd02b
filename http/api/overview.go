package api

func (*Server) overview() {}
