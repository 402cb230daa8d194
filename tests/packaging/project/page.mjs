import * as sortroom from 'sortroom';
import { show } from './show.mjs';

show(sortroom);
