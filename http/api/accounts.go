package api

func (*Server) accounts() {}
