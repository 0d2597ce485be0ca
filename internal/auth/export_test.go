package auth

import "time"

// AgeKeys makes the last fetch of the JWKS lie further in the past.
func (s *Service) AgeKeys(by time.Duration) {
	s.jwks.tried = s.jwks.tried.Add(-by)
	fetched := s.jwks.current.Load()
	fetched.at = fetched.at.Add(-by)
}
