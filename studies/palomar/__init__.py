"""Daniel Palomar, Portfolio Optimization: Theory and Application, section 14.3.3."""
