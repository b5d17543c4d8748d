"""What every kind of scan shares: its inputs, its destinations, and archives that resume."""
