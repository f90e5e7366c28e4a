"""The methods of Cucerzan (2007) and Jačala (2011)."""
