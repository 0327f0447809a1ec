"""Decision trees on raw columns: C4.5, and Weka's random trees and stump."""
